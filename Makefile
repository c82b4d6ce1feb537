export CGO_ENABLED = 0

.PHONY: build demo test lint bench clean

build:
	go build -trimpath -o bin/ ./jobs/logmill ./mapper ./reducer ./exporter

# Needs nothing but Go.
demo: build
	rm -rf demo && mkdir demo && cp -R jobs/examples/pageviews.yaml jobs/examples/logs demo/
	bin/logmill run demo/pageviews.yaml
	bin/logmill query demo/pageviews.yaml "SELECT site, sum(hits) AS hits, sum(bytes) AS bytes FROM page_hourly GROUP BY site"

test:
	scripts/with-services go test -p 1 -count=1 -timeout=25m ./...

lint:
	go vet ./...
	scripts/tool golangci-lint run
	scripts/tool shellcheck -x .ci/run $$(grep -Els '^(#!/usr/bin/env bash|# shellcheck)' scripts/*)

# BENCH=name runs one of them.
bench: build
	scripts/with-services go run ./scripts/bench $(BENCH)

clean:
	rm -rf bin demo
