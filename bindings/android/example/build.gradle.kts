plugins {
    id("com.android.application") version "8.7.3"
}

android {
    namespace = "capstan.example"
    compileSdk = 35

    defaultConfig {
        minSdk = 24
        targetSdk = 35
        ndk.abiFilters += listOf("arm64-v8a", "x86_64")
    }

    buildFeatures.prefab = true
    externalNativeBuild.cmake.path = file("src/main/cpp/CMakeLists.txt")
    // Only an asset that is stored as it is can be opened as a descriptor.
    androidResources.noCompress += "safetensors"
    // These are the same engine again, under the names that flutter_ml opens.
    packaging.jniLibs.excludes += "**/libandroid_*.so"
}

dependencies {
    implementation(files("../../../build/packages/android/capstan.aar"))
}
