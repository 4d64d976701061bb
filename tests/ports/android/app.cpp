// Stands in for the example's activity and its virtual machine: it loads the library, calls the
// native method and prints the string that comes back.
#include <dlfcn.h>
#include <jni.h>

#include <cstdio>

int main() {
  void* const library = dlopen("libtrainer.so", RTLD_NOW);
  void* const method =
      library != nullptr ? dlsym(library, "Java_capstan_example_MainActivity_train") : nullptr;
  if (method == nullptr) {
    std::fputs(dlerror(), stderr);
    return 1;
  }
  JNINativeInterface functions{};
  functions.NewStringUTF = [](JNIEnv* /*java*/, const char* text) -> jstring {
    std::puts(text);
    return nullptr;
  };
  JNIEnv java{&functions};
  reinterpret_cast<jstring (*)(JNIEnv*, jclass, jobject)>(method)(&java, nullptr, nullptr);
}
