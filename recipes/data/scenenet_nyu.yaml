# The consistency paper indoors: SceneNet RGB-D -> NYUv2. The paper gives the two counts, but not its filter.
size: [192, 256]
max_depth: 8
source: {use: scenenet, count: 4737, median_depth: [1.5, 4.5], cap: 8, max_beyond_cap: 0.05}
targets:
  nyu: {use: nyu, split: train, count: 5000}
test:
  nyu: {use: nyu, split: test, protocol: nyu_eigen_8m}
