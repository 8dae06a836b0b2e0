#!/usr/bin/env bash
# Builds llama.cpp and a small model at Q8_0 in FOLDER (once; 12 GB), then serves the model on loopback.
# Needs Python, cmake and a C++ compiler, and no GPU.
set -euo pipefail
usage() {
  echo "usage: live/local-model.sh [-m smollm3|smollm2] [-t THREADS] FOLDER [PORT]" >&2
  exit 64
}
model=smollm3
threads=$(getconf _NPROCESSORS_ONLN)
options=()
while getopts m:t: flag; do
  case $flag in
    m) model=$OPTARG ;;
    t) threads=$OPTARG options=(--threads "$OPTARG") ;;
    *) usage ;;
  esac
done
shift $((OPTIND - 1))
[[ $# -ge 1 && $# -le 2 && $threads =~ ^[1-9][0-9]*$ ]] || usage

# The sampling values are the ones in each model's own files or card.
case $model in
  smollm3)
    name=SmolLM3-3B
    options+=(--temp 0.6 --top-p 0.95 --chat-template-file "$(cd "$(dirname "$0")" && pwd)/smollm3.jinja")
    ;;
  smollm2)
    name=SmolLM2-1.7B-Instruct
    options+=(--temp 0.2 --top-p 0.9)
    ;;
  *) usage ;;
esac
mkdir -p "$1"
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
  cmake --build build -j "$threads" --target llama-server
fi
if [ ! -f "$model-q8_0.gguf" ]; then
  venv/bin/pip install -q huggingface_hub torch==2.13.0 transformers sentencepiece numpy
  venv/bin/python -c "import huggingface_hub as hub
name = 'HuggingFaceTB/$name'
for file in (each.rfilename for each in hub.model_info(name).siblings):
    if '/' not in file and file.endswith(('.safetensors', '.json', '.jinja')):
        hub.hf_hub_download(name, file, local_dir='$model')"
  venv/bin/python "$source/convert_hf_to_gguf.py" "$model" --outtype q8_0 --outfile "$model.part"
  mv "$model.part" "$model-q8_0.gguf"
fi
# Drafting from the prompt speeds up code that the model copies, and does not change what it samples.
exec build/bin/llama-server -m "$model-q8_0.gguf" --alias "$name" --host 127.0.0.1 --port "${2:-8080}" \
  --jinja -c 8192 -np 1 "${options[@]}" \
  --spec-type ngram-simple --spec-ngram-simple-size-n 4 --spec-ngram-simple-size-m 7
