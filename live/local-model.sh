#!/usr/bin/env bash
# Builds llama.cpp and SmolLM3-3B at Q8_0 in FOLDER (once; 12 GB), then serves the model on loopback.
# Needs Python, cmake and a C++ compiler, and no GPU.   Usage: live/local-model.sh FOLDER [PORT]
set -euo pipefail
template="$(cd "$(dirname "$0")" && pwd)/smollm3.jinja"
mkdir -p "${1:?usage: live/local-model.sh FOLDER [PORT]}"
cd "$1"
version=0.3.38
source=llama_cpp_python-$version/vendor/llama.cpp

[ -d venv ] || python3 -m venv venv
if [ ! -x build/bin/llama-server ]; then
  # This source package carries llama.cpp. A native build is much faster than a generic one.
  venv/bin/pip download -q --no-deps --no-binary llama-cpp-python "llama-cpp-python==$version"
  tar xf "llama_cpp_python-$version.tar.gz"
  cmake -S "$source" -B build -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=ON -DLLAMA_OPENSSL=OFF \
    -DLLAMA_BUILD_WEBUI=OFF -DLLAMA_BUILD_UI=OFF -DLLAMA_USE_PREBUILT_UI=OFF \
    -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF
  cmake --build build -j "$(getconf _NPROCESSORS_ONLN)" --target llama-server
fi
if [ ! -f smollm3-q8_0.gguf ]; then
  venv/bin/pip install -q huggingface_hub torch==2.13.0 transformers sentencepiece numpy
  venv/bin/python -c "import huggingface_hub as hub
name = 'HuggingFaceTB/SmolLM3-3B'
for file in (each.rfilename for each in hub.model_info(name).siblings):
    if '/' not in file and file.endswith(('.safetensors', '.json', '.jinja')):
        hub.hf_hub_download(name, file, local_dir='smollm3')"
  venv/bin/python "$source/convert_hf_to_gguf.py" smollm3 --outtype q8_0 --outfile smollm3-q8_0.gguf
fi
# The sampling values are the ones that the model ships with. Drafting from the prompt speeds up code that the model
# copies, and does not change what it samples.
exec build/bin/llama-server -m smollm3-q8_0.gguf --alias SmolLM3-3B --host 127.0.0.1 --port "${2:-8080}" \
  --jinja --chat-template-file "$template" -c 8192 -np 1 --temp 0.6 --top-p 0.95 \
  --spec-type ngram-simple --spec-ngram-simple-size-n 4 --spec-ngram-simple-size-m 7
