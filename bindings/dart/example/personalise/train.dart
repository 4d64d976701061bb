// Gives a pretrained ResNet-18 a new head for Fashion-MNIST, and saves it.
import 'dart:convert';
import 'dart:io';
import 'dart:isolate';

import 'package:capstan/capstan.dart';

import 'fashion_mnist.dart';
import 'hub.dart';
import 'resnet.dart';

const imageCount = 500;

Future<void> personalise(
  String weights,
  String data,
  String output,
  SendPort progress,
) async {
  final (images, labels) = readFashionMnist(data, 'train', imageCount);
  final layers = backboneLayers();
  final backbone = Sequential.named(layers)
    ..load(weights, allowExtra: true)
    ..eval()
    ..freeze();
  // The backbone does not change, so each image goes through it only once.
  final features = applyTo(
    images,
    backbone,
    onProgress: (done) {
      if (done % 50 == 0) progress.send('image $done of $imageCount');
    },
  );

  Executor.current.seed(1);
  final head = Linear(featureCount, classNames.length);
  await Adam(head, learningRate: 0.01)
      .fit(features, labels, loss: .crossEntropy, epochs: 40)
      .forEach(progress.send);
  Sequential.named({
    ...layers,
    'fc': head,
  }).save(output, metadata: {'classes': jsonEncode(classNames)});
}

Future<void> main(List<String> arguments) async {
  if (arguments.length != 3) {
    stderr.writeln('usage: train.dart MODEL DATA_FOLDER OUTPUT_FOLDER');
    exit(2);
  }
  final [model, data, folder] = arguments;
  final weights = await findWeights(model), output = '$folder/$weightsFile';
  Directory(folder).createSync(recursive: true);
  if (File(output).existsSync() &&
      FileSystemEntity.identicalSync(weights, output)) {
    stderr.writeln('$output holds the pretrained weights: save elsewhere');
    exit(2);
  }

  // This isolate only prints, where an app's would draw a progress bar.
  final reports = ReceivePort()..listen(print);
  final progress = reports.sendPort;
  try {
    await Isolate.run(() => personalise(weights, data, output, progress));
  } finally {
    reports.close();
  }
  print('saved $output');
}
