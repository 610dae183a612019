# Needs Go, make and git. Everything else is found or installed; see docs/development.md.

GEOREFRESH_TOOLS_DIR ?= $(CURDIR)/.dev
export GEOREFRESH_TOOLS_DIR

# The linter's cache names files by their paths, so checkouts must not share one.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.dev/lint-cache

BIN           := .dev/bin
GOLANGCI_LINT ?= $(BIN)/golangci-lint
PACKAGES      ?= ./...
LENGTH        ?= 20m
SEED          ?= 1
PLATFORMS     ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
VERSION       ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)

$(BIN)/golangci-lint: TOOL := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
$(BIN)/sqlc:          TOOL := github.com/sqlc-dev/sqlc/cmd/sqlc@v1.31.1
$(BIN)/workflowcheck: TOOL := go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0

# A test runs in its package's folder, so a relative path would not do.
ifneq ($(GEOREFRESH_CORPUS),)
CORPUS_ENV := GEOREFRESH_CORPUS="$$(cd "$(GEOREFRESH_CORPUS)" && pwd)" && export GEOREFRESH_CORPUS &&
CORPUS_TAG := -tags=corpus
else
CORPUS_ENV := echo "GEOREFRESH_CORPUS is not set, so the tests on the full data sets are left out." &&
endif

# npm writes this file last.
NODE_MODULES := web/node_modules/.package-lock.json
MAPLIBRE     := $(addprefix web/maplibre/,LICENSE.txt maplibre-gl.mjs maplibre-gl-worker.mjs maplibre-gl.css)

.NOTPARALLEL:
.PHONY: help build dist demo test bench soak soak-mutants lint generate maplibre programs

help: ## list these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

build: maplibre ## build bin/georefresh
	go build -o bin/georefresh ./cmd/georefresh

dist: maplibre ## build static archives for Linux and macOS into dist/; takes PLATFORMS and VERSION
	@rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		name=georefresh-$(VERSION)-$$platform; echo dist/$$name.tar.gz; \
		CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} \
			go build -trimpath -tags=timetzdata -ldflags='-s -X main.release=$(VERSION)' -o dist/$$name/georefresh ./cmd/georefresh; \
		git archive HEAD README.md docs examples deploy temporal-dev.yml | tar -x -C dist/$$name; \
		tar -czf dist/$$name.tar.gz -C dist $$name; \
		rm -r dist/$$name; \
	done
	@cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz >SHA256SUMS

demo: build ## refresh real data on a local PostGIS and Temporal, until Ctrl-C
	exec bin/georefresh demo $(DEMOFLAGS)

test: $(if $(filter ./...,$(PACKAGES)),programs) maplibre ## run the tests on real servers; takes PACKAGES and TESTFLAGS
	@go build -o $(BIN)/withstack ./internal/devstack/withstack
	@$(CORPUS_ENV) exec $(BIN)/withstack go test -count=1 -vet=off -timeout=40m $(CORPUS_TAG) $(PACKAGES) $(TESTFLAGS)

bench: ## time georefresh beside the alternatives; takes BENCHFLAGS, such as -help
	@go build -o $(BIN)/bench ./bench
	@exec $(BIN)/bench $(BENCHFLAGS)

# A soak has a deadline of its own.
soak: ## run every kind of source through faults for 20 minutes; takes LENGTH and SEED
	GEOREFRESH_TEST_SOAK=$(LENGTH) GEOREFRESH_TEST_SOAK_SEED=$(SEED) go test -count=1 -v -timeout=0 -run TestSoak ./test/soak

soak-mutants: ## take guards out of the product, and see the soak's oracle catch each
	GEOREFRESH_TEST_MUTANTS=1 GEOREFRESH_TEST_SOAK_SEED=$(SEED) go test -count=1 -v -timeout=0 -run TestMutants ./test/soak

lint: $(GOLANGCI_LINT) $(BIN)/workflowcheck $(BIN)/sqlc $(NODE_MODULES) ## run golangci-lint, go vet, workflowcheck, sqlc diff and tsc
	$(GOLANGCI_LINT) run ./...
	go vet -tags=corpus ./...
	$(BIN)/workflowcheck ./workflows/...
	$(BIN)/sqlc diff --file sqlc/sqlc.yaml
	cd web && npm run --silent lint

generate: $(BIN)/sqlc ## generate the Go code in sqlc/ from its SQL
	$(BIN)/sqlc generate --file sqlc/sqlc.yaml

programs: ## install Varnish, nginx, Chromium, kcat, Prometheus and npm, where they are missing
	@go run ./internal/devstack/testprograms

# The build goes on without it, since the console can also load MapLibre from a CDN.
maplibre:
	@command -v npm >/dev/null && $(MAKE) --silent $(MAPLIBRE) || \
		echo "npm is missing or has failed, so the console may have to load MapLibre from a CDN."

web/maplibre/LICENSE.txt: $(NODE_MODULES)
	cp web/node_modules/maplibre-gl/LICENSE.txt $@

web/maplibre/maplibre-%: $(NODE_MODULES)
	cp web/node_modules/maplibre-gl/dist/$(@F) $@

$(NODE_MODULES): web/package-lock.json
	@echo "Installing MapLibre and TypeScript into web/node_modules."
	@cd web && npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error --fetch-retries=0 --fetch-timeout=60000

# The versions are in this file, so a change to it installs the tools again.
$(BIN)/golangci-lint $(BIN)/sqlc $(BIN)/workflowcheck: Makefile
	@echo "Installing $(TOOL) into $(BIN); the first time takes a minute or two."
	@CGO_ENABLED=0 GOBIN="$(CURDIR)/$(BIN)" go install $(TOOL)
	@touch $@
