"""Chat models, embedders and tokenizers."""
