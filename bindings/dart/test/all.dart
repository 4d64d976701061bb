// Usage: dart run test/all.dart [PART OF A TEST'S NAME]
import 'device_tests.dart';
import 'file_tests.dart';
import 'fit_tests.dart';
import 'flutter_app_tests.dart';
import 'harness.dart';
import 'installation_tests.dart';
import 'layer_tests.dart';
import 'linear_algebra_tests.dart';
import 'memory_tests.dart';
import 'op_tests.dart';
import 'sparse_tests.dart';
import 'tape_tests.dart';
import 'tensor_tests.dart';

Future<void> main(List<String> arguments) {
  tensorTests();
  opTests();
  linearAlgebraTests();
  tapeTests();
  sparseTests();
  memoryTests();
  layerTests();
  fitTests();
  fileTests();
  deviceTests();
  flutterAppTests();
  installationTests();
  return runTests(arguments.firstOrNull ?? '');
}
