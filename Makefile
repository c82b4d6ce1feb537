export CGO_ENABLED = 0
# For tests and checks too, so that all share what is compiled.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
ARCHS ?= amd64 arm64

BUILD = go build -ldflags '-s -w -X logmill/internal/console.Version=$(VERSION)'
PROGRAMS = ./jobs/logmill ./mapper ./reducer ./exporter

.PHONY: build demo test lint bench install dist clean

build:
	$(BUILD) -o bin/ $(PROGRAMS)

# Needs nothing but Go.
demo: build
	rm -rf demo && mkdir demo && cp -R jobs/examples/pageviews.yaml jobs/examples/logs demo/
	bin/logmill run demo/pageviews.yaml
	bin/logmill query demo/pageviews.yaml "SELECT site, sum(hits) AS hits, sum(bytes) AS bytes FROM page_hourly GROUP BY site"

# The tests' JVMs live for seconds, and start sooner this way.
test:
	LOGMILL_TEST_JVM='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' scripts/with-services scripts/test

lint:
	go vet ./...
	scripts/tool golangci-lint run
	scripts/tool shellcheck -x .ci/run $$(grep -Els '^(#!/usr/bin/env bash|# shellcheck)' scripts/*)

# BENCH=name runs one of them.
bench: build
	scripts/with-services go run ./scripts/bench $(BENCH)

install: build
	install -D -t "$(DESTDIR)$(PREFIX)/bin" $(addprefix bin/,$(notdir $(PROGRAMS)))
	scripts/install-share "$(DESTDIR)$(PREFIX)"

# An archive is laid out as a PREFIX is.
dist:
	rm -rf dist
	set -e; for arch in $(ARCHS); do \
	  name=logmill-$(VERSION)-linux-$$arch; \
	  GOOS=linux GOARCH=$$arch $(BUILD) -o dist/$$name/bin/ $(PROGRAMS); \
	  scripts/install-share dist/$$name; \
	  tar -C dist --owner=0 --group=0 --sort=name -czf dist/$$name.tar.gz $$name; \
	  rm -r dist/$$name; \
	done
	cd dist && sha256sum *.tar.gz >SHA256SUMS

clean:
	rm -rf bin demo dist
