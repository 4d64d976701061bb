// Stands in for liblog.so. It appends to the file that LOGCAT names.
#include <android/log.h>

#include <cstdio>
#include <cstdlib>

int __android_log_write(int priority, const char* tag, const char* text) {
  const char* const path = std::getenv("LOGCAT");
  std::FILE* const file = path != nullptr ? std::fopen(path, "a") : nullptr;
  if (file == nullptr) return 0;
  std::fprintf(file, "%c/%s: %s\n", "??VDIWEF"[priority], tag, text);
  return std::fclose(file) == 0 ? 1 : -1;
}
