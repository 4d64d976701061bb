// Gives Dart or Flutter the library and its plug-ins to bundle. It speaks the
// hooks' JSON protocol itself, so that the package has no dependencies.
import 'dart:convert';
import 'dart:ffi';
import 'dart:io';

const library = 'libcapstan.so';
final bundled = RegExp(r'^libcapstan(_backend_\w+)?\.so$');

const androidPresets = {
  'android_arm64': 'android-arm64-v8a',
  'android_x64': 'android-x86_64',
};

/// The libraries to bundle, and what to watch for changes.
typedef Natives = ({List<File> libraries, List<Uri> dependencies});

void main(List<String> arguments) {
  final config = arguments.last.replaceFirst('--config=', '');
  final input =
      jsonDecode(File(config).readAsStringSync()) as Map<String, Object?>;
  final started = DateTime.now();
  final Natives natives = switch (input['config']) {
    {
      'extensions': {
        'code_assets':
            {
              'target_os': final String system,
              'target_architecture': final String architecture,
            } &&
            final Map<String, Object?> settings,
      },
    } =>
      findNatives(input, '${system}_$architecture', settings),
    _ => (libraries: [], dependencies: []),
  };
  File(input['out_file'] as String).writeAsStringSync(
    jsonEncode({
      'status': 'success',
      'timestamp': '$started',
      'assets': [for (final file in natives.libraries) asset(file)],
      'dependencies': [
        for (final uri in natives.dependencies) uri.toFilePath(),
      ],
    }),
  );
}

/// Bundled assets share a folder, which is where the library seeks plug-ins.
Map<String, Object> asset(File file) => {
  'type': 'code_assets/code',
  'encoding': {
    'id': 'package:capstan/${file.uri.pathSegments.last}',
    'file': file.path,
    'link_mode': {'type': 'dynamic_loading_bundle'},
  },
};

Natives findNatives(
  Map<String, Object?> input,
  String target,
  Map<String, Object?> settings,
) {
  final preset = androidPresets[target];
  if (preset == null) expectLinux(target);
  if (input['user_defines'] case {
    'workspace_pubspec': {
      'base_path': final String pubspec,
      'defines': {'natives': final String folder},
    },
  }) {
    final given = Uri.file(pubspec).resolveUri(Uri.directory(folder));
    // An Android app has several targets, so one folder cannot serve it.
    final own = given.resolve('$target/');
    return prebuilt(preset != null || isFolder(own) ? own : given);
  }
  final package = Uri.directory(input['package_root'] as String);
  final carried = package.resolve('native/$target/');
  if (isFolder(carried)) return prebuilt(carried);

  final repository = package.resolve('../../');
  if (!isFolder(repository.resolve('capi/include/')) ||
      (preset == null && target != '${Abi.current()}')) {
    fail(
      'this package has no library for $target, and cannot build one here. '
      'Build Capstan for that target, put its $library in FOLDER/$target, and '
      'say so in your pubspec.yaml: '
      'hooks: {user_defines: {capstan: {natives: FOLDER}}}',
    );
  }
  final output = Uri.directory(input['out_dir_shared'] as String);
  return build(repository, output.resolve('${preset ?? target}/'), [
    if (preset != null) ...[
      '--preset=$preset',
      '-DCMAKE_TOOLCHAIN_FILE=${ndkToolchain(settings)}',
    ],
  ]);
}

void expectLinux(String target) {
  if (target.startsWith('linux_')) return;
  fail(
    target.startsWith('android_')
        ? 'the target $target is not supported: Capstan needs 64 bits. Give '
              'Flutter --target-platform android-arm64,android-x64.'
        : 'the target $target is not supported: this package runs only on '
              'Linux and Android.',
  );
}

/// From the NDK whose compiler Flutter names, or else from ANDROID_NDK_HOME.
String ndkToolchain(Map<String, Object?> settings) {
  final ndks = [
    // It is toolchains/llvm/prebuilt/HOST/bin/clang.
    if (settings case {'c_compiler': {'cc': final String compiler}})
      Uri.file(compiler).resolve('../../../../../'),
    if (Platform.environment['ANDROID_NDK_HOME'] case final home?)
      Uri.directory(home),
  ];
  for (final ndk in ndks) {
    final file = ndk.resolve('build/cmake/android.toolchain.cmake');
    if (File.fromUri(file).existsSync()) return file.toFilePath();
  }
  fail('no Android NDK was found. Install one, and set ANDROID_NDK_HOME.');
}

bool isFolder(Uri uri) => Directory.fromUri(uri).existsSync();

Natives prebuilt(Uri folder) {
  if (!File.fromUri(folder.resolve(library)).existsSync()) {
    fail('there is no $library in ${folder.toFilePath()}');
  }
  final libraries = librariesIn(folder);
  return (
    libraries: libraries,
    dependencies: [folder, for (final file in libraries) file.uri],
  );
}

Natives build(Uri repository, Uri output, List<String> options) {
  final folder = output.toFilePath();
  cmake([
    ...['-S', repository.toFilePath(), '-B', folder],
    '-DCMAKE_BUILD_TYPE=Release',
    ...options,
  ]);
  cmake([
    ...['--build', folder, '--parallel', '${Platform.numberOfProcessors}'],
    ...['--target', 'capstan', 'capstan_plugins'],
  ]);
  return (
    // Copies, since CMake's library is a link to a name with a version.
    libraries: [
      for (final file in librariesIn(output.resolve('lib/')))
        file.copySync(output.resolve(file.uri.pathSegments.last).toFilePath()),
    ],
    dependencies: [
      repository.resolve('CMakeLists.txt'),
      repository.resolve('CMakePresets.json'),
      for (final sources in ['capi/', 'cmake/', 'impl/'])
        for (final entry in Directory.fromUri(
          repository.resolve(sources),
        ).listSync(recursive: true))
          entry.uri,
    ],
  );
}

List<File> librariesIn(Uri folder) => [
  for (final file in Directory.fromUri(folder).listSync().whereType<File>())
    if (bundled.hasMatch(file.uri.pathSegments.last)) file,
];

void cmake(List<String> arguments) {
  const advice =
      'Building Capstan from source needs CMake 3.20, make and a C++20 '
      'compiler on the PATH, or for Android CMake and Ninja.';
  try {
    final result = Process.runSync('cmake', arguments);
    if (result.exitCode != 0) {
      fail('cmake failed. $advice\n${result.stdout}${result.stderr}');
    }
  } on ProcessException catch (error) {
    fail('cmake could not be run (${error.message}). $advice');
  }
}

Never fail(String message) {
  stderr.writeln('capstan: $message');
  exit(1);
}
