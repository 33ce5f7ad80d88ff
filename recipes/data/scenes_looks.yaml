# Sunny built-in streets -> streets in three other looks. Metres carry over, and every test set is labelled video.
size: [48, 160]
max_depth: 80
source: {use: scenes, kind: street, look: day, clips: 1500}
targets:
  dusk: {use: scenes, kind: street, look: dusk, clips: 40, frames: 7}
  overcast: {use: scenes, kind: street, look: overcast, layout: city, clips: 40, frames: 7}
  game: {use: scenes, kind: street, look: game, layout: suburb, clips: 40, frames: 7}
test:
  dusk: {use: scenes, kind: street, look: dusk, split: test, clips: 10, frames: 7, protocol: full_80m}
  overcast: {use: scenes, kind: street, look: overcast, layout: city, split: test, clips: 10, frames: 7, protocol: full_80m}
  game: {use: scenes, kind: street, look: game, layout: suburb, split: test, clips: 10, frames: 7, protocol: full_80m}
