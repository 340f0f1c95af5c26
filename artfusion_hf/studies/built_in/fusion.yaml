description: Five ways to join the CNN and the Transformer.
variants:
  adaptive: {}
  gated: {model: {fusion: gated}}
  cross-attention: {model: {fusion: cross_attention}}
  channel-wise: {model: {fusion: channel}}
  concatenation: {model: {fusion: concat}}
