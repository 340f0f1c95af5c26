description: Changes to a plain recipe for `base`, on validation rows.
split: validation
seeds: 3
recipe: {contrastive: 0}
variants:
  plain: {}
  contrastive: {contrastive: 0.2}
  contrastive-no-artist-balance: {contrastive: 0.2, artist_balance: 0}
  contrastive-wide: {contrastive: 0.2, model: {hidden_size: 256}}
  no-label-prior: {label_prior: 0}
  no-artist-balance: {artist_balance: 0}
  no-class-balance: {class_balance: 0}
  no-genre: {extra_label_weight: 0}
  mixup: {mixup: 0.4}
  many-shot: {few_shot: false}
  mirrored-views: {cached_views: 2}
  low-rank: {recipe: low-rank, epochs: 1}
