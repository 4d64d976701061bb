import 'dart:io';
import 'dart:typed_data';

import 'package:capstan/capstan.dart';

const classNames = [
  'T-shirt',
  'trousers',
  'pullover',
  'dress',
  'coat',
  'sandal',
  'shirt',
  'sneaker',
  'bag',
  'ankle boot',
];

/// The first [count] images and labels of a [part], `train` or `t10k`.
(Tensor, Tensor) readFashionMnist(String folder, String part, int count) => (
  _readIdx('$folder/$part-images-idx3-ubyte.gz', [count, 28, 28]),
  _readIdx('$folder/$part-labels-idx1-ubyte.gz', [count]),
);

Tensor _readIdx(String path, List<int> shape) {
  final bytes = gzip.decode(File(path).readAsBytesSync()) as Uint8List;
  // The header is two zeros, 8 for bytes, the rank, and four bytes an axis.
  final start = 4 + 4 * shape.length;
  final end = start + shape.reduce((a, b) => a * b);
  if (bytes.length < end || bytes[2] != 8 || bytes[3] != shape.length) {
    throw FormatException('$path is not an IDX file of $shape bytes or more');
  }
  return Tensor(Uint8List.sublistView(bytes, start, end), shape: shape);
}
