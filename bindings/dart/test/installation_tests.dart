// Programs in projects of their own. The package is the current folder.
import 'dart:convert';
import 'dart:io';

import 'package:capstan/c_api.dart' show capstanAbiVersionExpected;
import 'package:capstan/capstan.dart';

import 'harness.dart';

ProcessResult run(String program, List<String> arguments) =>
    Process.runSync(program, arguments, workingDirectory: folder.path);

ProcessResult dart(List<String> arguments) =>
    run(Platform.resolvedExecutable, arguments);

void expectSuccess(ProcessResult result) =>
    expect(result.exitCode == 0 ? '' : '${result.stdout}${result.stderr}', '');

void write(String name, String text) => File('${folder.path}/$name')
  ..createSync(recursive: true)
  ..writeAsStringSync(text);

void makeProject(String body, {String settings = ''}) {
  write('pubspec.yaml', '''
name: project
environment: {sdk: ^3.10.0}
dependencies: {capstan: {path: ${jsonEncode(Directory.current.path)}}}
$settings''');
  write('bin/main.dart', '''
import 'package:capstan/capstan.dart';
Future<void> main() async { $body }''');
  expectSuccess(dart(['pub', 'get', '--offline']));
}

ProcessResult runHook(String system, String architecture) {
  write(
    'input.json',
    jsonEncode({
      'package_root': Directory.current.path,
      'config': {
        'extensions': {
          'code_assets': {
            'target_os': system,
            'target_architecture': architecture,
          },
        },
      },
    }),
  );
  return dart([
    '${Directory.current.path}/hook/build.dart',
    '--config=input.json',
  ]);
}

void installationTests() {
  test('the package has the version of the library', () {
    expectMention(
      File('pubspec.yaml').readAsStringSync(),
      'version: $libraryVersion\n',
    );
  });

  test('the example runs', () {
    makeProject('');
    File('example/spirals.dart').copySync('${folder.path}/bin/main.dart');
    final result = dart(['run', 'bin/main.dart']);
    expectSuccess(result);
    expectBelow(0.95, double.parse('${result.stdout}'.split('accuracy').last));
  });

  test('a compiled bundle finds its plug-ins, and keeps stderr quiet', () {
    makeProject('''
      final x = Tensor([1.0]);
      for (var i = 0; i < 100000; i++) x.assign(x + 0);
      try { x.reshape([2]); } on CapstanException { print(x); }
      print(listDevices('opencl').first.language);''');
    expectSuccess(dart(['build', 'cli', '--output', 'built']));
    Directory('${folder.path}/built/bundle').renameSync('${folder.path}/moved');
    final result = run('${folder.path}/moved/bin/main', []);
    expect(
      [result.stdout, result.stderr],
      ['Tensor(float32[1], [1.0])\nKernelLanguage.openclC\n', ''],
    );
  });

  test('an uncaught error ends a program whose fit is running', () {
    makeProject(
      '''
      final x = Tensor.zeros([4, 1]);
      Adam(Linear(1, 1)).fit(x, x, loss: .mse, epochs: 1 << 30).listen((_) => throw 'oops');''',
    );
    final result = dart(['run', 'bin/main.dart']);
    expectMention(result.stderr, 'oops');
    expect(result.exitCode, 255);
  });

  test('a missing library or a wrong one says what to do', () {
    makeProject(
      'Tensor(1);',
      settings: 'hooks: {user_defines: {capstan: {natives: other}}}',
    );
    // Without `run`, no hook runs.
    expectMention(
      dart(['--disable-dart-dev', 'bin/main.dart']).stderr,
      'start the program with `dart run`',
    );
    expectMention(
      dart(['run', 'bin/main.dart']).stderr,
      'there is no libcapstan.so in',
    );
    const next = capstanAbiVersionExpected + 1;
    write('other/next.c', 'int capstan_abi_version(void) { return $next; }');
    expectSuccess(
      run('cc', ['-shared', '-o', 'other/libcapstan.so', 'other/next.c']),
    );
    expectMention(
      dart(['run', 'bin/main.dart']).stderr,
      'has ABI version $next, but',
    );
  });

  test('the hook names a target that it cannot serve', () {
    for (final (system, architecture, message) in [
      ('ios', 'arm64', 'ios_arm64 is not supported'),
      ('android', 'arm', '--target-platform android-arm64,android-x64'),
      ('android', 'arm64', 'no library for android_arm64'),
      ('linux', 'riscv64', 'no library for linux_riscv64'),
    ]) {
      final result = runHook(system, architecture);
      expectMention(result.stderr, message);
      expect(result.exitCode, 1);
    }
  });
}
