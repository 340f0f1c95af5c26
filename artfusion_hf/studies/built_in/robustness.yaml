description: One model, trained on clean pictures and scored on damaged ones.
seeds: 3
variants:
  clean: {}
  jpeg-30: {damage: {jpeg: 30}}
  jpeg-10: {damage: {jpeg: 10}}
  resolution-112: {damage: {resolution: 112}}
  resolution-56: {damage: {resolution: 56}}
  blur: {damage: {blur: 2}}
  colour-cast: {damage: {colour_cast: 0.2}}
  frame: {damage: {frame: 0.12}}
  perspective: {damage: {perspective: 0.15}}
