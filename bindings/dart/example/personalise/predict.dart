// Classifies Fashion-MNIST's first test images with a saved ResNet-18.
import 'dart:convert';
import 'dart:io';

import 'package:capstan/capstan.dart';

import 'fashion_mnist.dart';
import 'hub.dart';
import 'resnet.dart';

const imageCount = 200;

Future<void> main(List<String> arguments) async {
  if (arguments.length case < 2 || > 3) {
    stderr.writeln('usage: predict.dart MODEL DATA_FOLDER [LOGITS_FILE]');
    exit(2);
  }
  final saved = Archive.read(await findWeights(arguments[0]));
  final head = Linear(featureCount, saved['fc.bias'].size);
  final model = Sequential.named({...backboneLayers(), 'fc': head})
    ..restore(saved)
    ..eval()
    ..freeze();

  final (images, labels) = readFashionMnist(arguments[1], 't10k', imageCount);
  final logits = applyTo(images, model);
  if (arguments case [_, _, final path]) {
    saveSafetensors(path, {'logits': logits});
  }

  final best = logits.argmax(axes: [1]);
  final first = best.toInt64List().take(5);
  if (saved.metadata['classes'] case final classes?) {
    final names = jsonDecode(classes) as List<Object?>;
    print('the first are: ${first.map((i) => names[i]).join(', ')}');
    print(
      'accuracy ${best.equal(labels).mean().toDouble().toStringAsFixed(3)}',
    );
  } else {
    print('the first are of classes ${first.join(', ')}');
  }
}
