# Built-in streets -> two aerial views and streets in another look. Needs no download, and every test set has labels.
size: [48, 160]
max_depth: 80
source: {use: scenes, kind: street, look: day, clips: 1500}
targets:
  city: {use: scenes, kind: aerial, look: overcast, layout: city, clips: 80, frames: 10}
  suburb: {use: scenes, kind: aerial, look: day, layout: suburb, clips: 80, frames: 10}
  game: {use: scenes, kind: street, look: game, clips: 100, frames: 8}
test:
  city: {use: scenes, kind: aerial, look: overcast, layout: city, split: test, seed: 1, clips: 40, frames: 3}
  suburb: {use: scenes, kind: aerial, look: day, layout: suburb, split: test, seed: 1, clips: 40, frames: 3}
  game: {use: scenes, kind: street, look: game, split: test, seed: 1, clips: 40, frames: 3, protocol: full_80m}
