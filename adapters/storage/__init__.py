"""The file of a saved model: a zip archive without pickle.

`sensorbench-format` holds the format's number. `model.json` holds the `version` that saved it, the
`model` and its `known_answers`. Its leaves lie beside it: arrays as `0.npy`, which `packing` may
rearrange; all of torch's tensors as `weights.safetensors`; other libraries' objects as `1.skops`.

A value in `model.json` is a JSON scalar, or a list that begins with its kind:

    ["list", ...], ["tuple", ...], ["set", ...]
    ["dict", key, value, ...]          and likewise "ordered-dict" and "dict-of-dicts"
    ["array", "0.npy"], ["scalar", "0.npy"]
    ["object", "lof", state]           a model, record or torch module, with its attributes
    ["record", "delays", fields]       a named tuple of ours
    ["type", "forecast"]               a class, a function or a dtype of torch's
    ["tensor", key, is_parameter, requires_grad, device]      tied weights have one key
    ["device", "cuda:0"]               loads as the CPU where there is no such device
    ["foreign", "1.skops"]             anything else

Our types go by the keys in `keys.py`, and a user's as `module.Class`. A new attribute needs a
migration that gives older models the value which keeps their answers. Any change to the state of a
released format also raises `FORMAT_VERSION`. `python -m tests.adapters.golden` then writes the
golden files that the new format lacks.
"""
