# Built-in rooms -> NYUv2 pictures, small enough for two CPU cores.
size: [72, 96]
max_depth: 8
source: {use: scenes, kind: rooms, look: varied, clips: 3000}
targets: {nyu: {use: folder, path: nyu_train, sequence: false}}
test: {nyu: {use: folder, path: nyu_val, sequence: false, protocol: nyu_eigen_8m}}
