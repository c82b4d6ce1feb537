# shellcheck shell=bash
# What the service scripts share: where tools are kept, how they are installed, and how daemons start and stop.

cache=${LOGMILL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/logmill}

die() { echo "$(basename "$0"): $*" >&2 && exit 1; }

debian() { # debian PACKAGE...: installs those that are missing
  local package missing=() sudo=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

java_tools() {
  command -v javac >/dev/null || debian openjdk-17-jdk-headless
  command -v mvn >/dev/null || debian maven
}

conda_forge() { # conda_forge NAME PACKAGE...: installs them under $cache/NAME
  local prefix=$cache/$1 client
  shift
  [[ $(cat "$prefix/installed" 2>/dev/null) != "$*" ]] || return 0
  client=$(command -v micromamba || command -v mamba || command -v conda) ||
    die "$* comes from conda-forge: install micromamba, mamba or conda first"
  rm -rf "$prefix"
  "$client" create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2
  echo "$*" >"$prefix/installed"
}

fetch() { # fetch DIR group:artifact:version...: copies them into DIR, with their dependencies unless $alone is set
  local into=$1 coordinate group artifact release
  shift
  mkdir -p "$into"
  {
    echo '<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>x</artifactId><version>1</version><dependencies>'
    for coordinate; do
      IFS=: read -r group artifact release <<<"$coordinate"
      echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$release</version>"
      echo "${alone:+<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>}</dependency>"
    done
    echo '</dependencies></project>'
  } >"$into/pom.xml"
  mvn -q -B -f "$into/pom.xml" dependency:copy-dependencies -DoutputDirectory="$into" -DincludeScope=runtime >&2
}

site() { # site DIR NAME key=value...: writes one of Hadoop's configuration files
  local file=$1/$2.xml pair
  shift 2
  {
    echo '<configuration>'
    for pair; do echo "<property><name>${pair%%=*}</name><value>${pair#*=}</value></property>"; done
    echo '</configuration>'
  } >"$file"
}

start() { # start DIR NAME COMMAND...: runs a daemon, with its log and process id under DIR
  local dir=$1 name=$2
  shift 2
  mkdir -p "$dir/logs" "$dir/run"
  setsid "$@" </dev/null >"$dir/logs/$name.log" 2>&1 &
  echo $! >"$dir/run/$name.pid"
}

await() { # await DIR NAME TEXT: waits for a daemon to log TEXT
  for _ in $(seq 900); do
    grep -q "$3" "$1/logs/$2.log" && return
    kill -0 "$(<"$1/run/$2.pid")" 2>/dev/null || break
    sleep 0.2
  done
  tail -n 20 "$1/logs/$2.log" >&2
  die "$2 did not start"
}

stop() { # stop DIR: ends the daemons started under DIR
  local file pid pids=()
  for file in "$1"/run/*.pid; do
    [[ -f $file ]] || continue
    pid=$(<"$file")
    # The id may have passed to another process since.
    if grep -qaF "$1" "/proc/$pid/cmdline" 2>/dev/null && kill "$pid"; then pids+=("$pid"); fi
    rm "$file"
  done
  for pid in "${pids[@]}"; do
    while [[ $(ps -o stat= -p "$pid") == [^Z]* ]]; do sleep 0.1; done
  done
}
