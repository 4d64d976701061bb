/* Loads a model of XOR from the app's assets, and trains it to give the opposite answers. The asset
 * is the file that capi/examples/xor.c saves. */
#include <android/asset_manager_jni.h>
#include <capstan.h>
#include <capstan_model.h>
#include <capstan_ops.h>
#include <capstan_tensor.h>
#include <jni.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum { kSamples = 4 };

/* Each of these returns whether it failed, since a status of 0 is success. */

static bool define_model(int64_t e, int64_t* model) {
  int64_t layers[3];
  return capstan_layer_linear(e, 2, 16, true, &layers[0]) ||
         capstan_layer_op(e, CAPSTAN_OP_TANH, NULL, 0, NULL, 0, &layers[1]) ||
         capstan_layer_linear(e, 16, 1, true, &layers[2]) ||
         capstan_layer_sequential(e, layers, NULL, 3, model);
}

static bool predict(int64_t e, int64_t model, int64_t x, char answers[kSamples]) {
  float out[kSamples];
  int64_t result = 0;
  if (capstan_layer_forward(e, CAPSTAN_NOW, model, &x, 1, &result, 1) ||
      capstan_tensor_read(e, result, out, sizeof out)) {
    return true;
  }
  for (int i = 0; i < kSamples; ++i) answers[i] = out[i] > 0.5F ? '1' : '0';
  return false;
}

static bool retrain(int64_t e, int64_t weights, char before[kSamples], char after[kSamples]) {
  const float inputs[] = {0, 0, 0, 1, 1, 0, 1, 1}, targets[] = {1, 0, 0, 1};
  const int64_t x_shape[] = {kSamples, 2}, y_shape[] = {kSamples, 1};
  const capstan_fit_options options = {
      .size = sizeof options, .loss = CAPSTAN_OP_MSE_LOSS, .batch_size = kSamples, .epochs = 500};
  int64_t model = 0, x = 0, y = 0, adam = 0;
  return define_model(e, &model) || capstan_checkpoint_restore(e, weights, model, 0, false) ||
         capstan_tensor_create(e, CAPSTAN_FLOAT32, x_shape, 2, inputs, sizeof inputs, &x) ||
         capstan_tensor_create(e, CAPSTAN_FLOAT32, y_shape, 2, targets, sizeof targets, &y) ||
         predict(e, model, x, before) ||
         capstan_optimizer_adam(e, model, 0.02, 0.9, 0.999, 1e-8, 0, false, &adam) ||
         capstan_fit(e, adam, x, y, &options) || predict(e, model, x, after);
}

/* An asset is a part of the APK, so it has an offset and a length, and no path. */
static int open_asset(AAssetManager* assets, const char* name, off64_t* offset, off64_t* length) {
  AAsset* const asset = AAssetManager_open(assets, name, AASSET_MODE_UNKNOWN);
  if (asset == NULL) return -1;
  const int descriptor = AAsset_openFileDescriptor64(asset, offset, length);
  AAsset_close(asset);
  return descriptor;
}

JNIEXPORT jstring JNICALL Java_capstan_example_MainActivity_train(JNIEnv* java, jclass activity,
                                                                  jobject assets) {
  (void)activity;
  off64_t offset = 0, length = 0;
  const int descriptor =
      open_asset(AAssetManager_fromJava(java, assets), "xor.safetensors", &offset, &length);
  if (descriptor < 0) return (*java)->NewStringUTF(java, "The asset is missing or compressed");

  const int64_t e = create_executor(false);
  int64_t weights = 0;
  char before[kSamples + 1] = "", after[kSamples + 1] = "", outcome[64];
  const bool failed = e == 0 ||
                      capstan_archive_read_descriptor(e, descriptor, offset, length, &weights) ||
                      retrain(e, weights, before, after);
  close(descriptor);
  free_executor(e);
  snprintf(outcome, sizeof outcome, "Loaded %s, trained to %s", before, after);
  return (*java)->NewStringUTF(java, failed ? capstan_last_error() : outcome);
}
