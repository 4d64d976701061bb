import 'dart:io';

const weightsFile = 'model.safetensors';

/// The path of the weights of [model], which is a folder or a name on Hugging
/// Face. Those of a name are downloaded once, and kept in the user's cache.
Future<String> findWeights(String model) async {
  if (Directory(model).existsSync()) return '$model/$weightsFile';
  if (!RegExp(r'^\w[\w.-]*/\w[\w.-]*$').hasMatch(model)) {
    throw FormatException('"$model" is neither a folder nor OWNER/NAME');
  }
  final settings = Platform.environment;
  final cache = settings['XDG_CACHE_HOME'] ?? '${settings['HOME']}/.cache';
  final file = File('$cache/capstan-examples/$model/$weightsFile');
  if (!file.existsSync()) {
    final hub = settings['HF_ENDPOINT'] ?? 'https://huggingface.co';
    await _download(Uri.parse('$hub/$model/resolve/main/$weightsFile'), file);
  }
  return file.path;
}

Future<void> _download(Uri source, File file) async {
  final client = HttpClient();
  // Renamed when it is whole, so that a broken download is never used.
  final partial = File('${file.path}.$pid');
  try {
    final response = await (await client.getUrl(source)).close();
    if (response.statusCode != HttpStatus.ok) {
      throw HttpException('status ${response.statusCode}', uri: source);
    }
    await partial.create(recursive: true);
    await response.pipe(partial.openWrite());
    await partial.rename(file.path);
  } finally {
    client.close(force: true);
    if (partial.existsSync()) partial.deleteSync();
  }
}
