"""The live service: sources, codecs, the worker, the store and notifications."""
