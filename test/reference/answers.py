"""Writes what timm and transformers give for the pretrained models, for main.jl to compare with.

    python3 answers.py OUT.safetensors PHOTOGRAPH...
"""

import sys

import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

PROMPTS = [
    "The capital of France is",
    "def fibonacci(n):\n",
    "In 1905, Einstein published four papers that",
    "It's 3:45pm  and they'd   rather not",
    "Übermorgen fährt Zoë nach 東京, 🙂 und",
]
NEW_TOKENS = 50


def as_bytes(text: str) -> torch.Tensor:
    return torch.tensor(list(text.encode()), dtype=torch.uint8)


def resnet_answers(paths: list[str]) -> dict[str, torch.Tensor]:
    model = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_data_config({}, model=model))
    return {f"logits {path}": model(prepare(Image.open(path).convert("RGB"))[None])[0] for path in paths}


def gpt2_answers() -> dict[str, torch.Tensor]:
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    model = AutoModelForCausalLM.from_pretrained("openai-community/gpt2").eval()
    answers = {}
    for prompt in PROMPTS:
        given = tokenizer(prompt, return_tensors="pt")
        tokens = model.generate(**given, max_new_tokens=NEW_TOKENS, do_sample=False,
                                pad_token_id=tokenizer.eos_token_id)
        answers[f"tokens {prompt}"] = tokens[0]
        answers[f"text {prompt}"] = as_bytes(tokenizer.decode(tokens[0], clean_up_tokenization_spaces=False))
    return answers


with torch.no_grad():
    save_file(resnet_answers(sys.argv[2:]) | gpt2_answers(), sys.argv[1])
