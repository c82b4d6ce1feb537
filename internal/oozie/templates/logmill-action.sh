#!/bin/sh
# What the workflow's actions run. Oozie reads standard output as properties, and takes no more than 2 KiB.
{{range $name, $value := .Environment}}[ -n "${{$name}}" ] || export {{$name}}={{shell $value}}
{{end}}
# Oozie links each file from a directory of its own, so the programs find each other through PATH.
PATH=$PWD:$PATH

if [ "$1" = load ]; then
  exec ./exporter --job logmill-job.yaml --pending --shard "$2" --writers "$3" >&2
fi

# A file that is held must not keep the others from being loaded, so the workflow fails only at its end.
./logmill run logmill-job.yaml --no-load{{range .RunArgs}} {{shell .}}{{end}} >pending
echo "status=$?"
echo "pending=$(grep -c '^pending ' pending)"
