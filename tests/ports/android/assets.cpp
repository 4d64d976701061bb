// Stands in for libandroid.so, with one asset that the environment describes.
#include <android/asset_manager_jni.h>
#include <fcntl.h>

#include <cstdlib>
#include <cstring>

struct AAssetManager {};
struct AAsset {};

namespace {

AAssetManager manager;
AAsset asset;

}  // namespace

AAssetManager* AAssetManager_fromJava(JNIEnv* /*java*/, jobject /*assets*/) { return &manager; }

AAsset* AAssetManager_open(AAssetManager* /*manager*/, const char* name, int /*mode*/) {
  return std::strcmp(name, std::getenv("ASSET_NAME")) == 0 ? &asset : nullptr;
}

int AAsset_openFileDescriptor64(AAsset* /*asset*/, off64_t* offset, off64_t* length) {
  *offset = std::atoll(std::getenv("ASSET_OFFSET"));
  *length = std::atoll(std::getenv("ASSET_LENGTH"));
  return open(std::getenv("APK"), O_RDONLY);
}

void AAsset_close(AAsset* /*asset*/) {}
