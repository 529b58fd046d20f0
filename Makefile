# Each target installs the system packages that it needs; see scripts/need.sh.

PREFIX ?= /usr/local
GOOS := $(shell go env GOOS)
NEED := bash scripts/need.sh

GOLANGCI_LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
ACTIONLINT := go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
GOVULNCHECK := go run golang.org/x/vuln/cmd/govulncheck@v1.11.0

ifeq ($(GOOS),linux)
DESKTOP := $(DISPLAY)
TESTED := ./...
else
DESKTOP := yes
# The end-to-end tests need Xvfb, D-Bus and signals.
TESTED = $(shell go list ./... | grep -v /e2e)
endif

.PHONY: build app demo test test-tools test-system test-packages lint vet vulnerabilities bench soak mutate gallery contracts install uninstall package clean

build:
	CGO_ENABLED=0 go build -o bin/ ./cmd/chainwhisper ./cmd/chainwhisper-mcp ./cmd/chainwhisper-coti-signer

# Any further compile flag here would build the OpenGL bindings a second time, which takes minutes.
app:
	@$(NEED) gui
	@echo "The first build of the app takes a few minutes."
	CGO_ENABLED=1 go build $(if $(filter windows,$(GOOS)),-ldflags=-H=windowsgui) -o bin/ ./cmd/chainwhisper-app

demo: build $(if $(DESKTOP),app)
	bin/chainwhisper demo

# No cached results: Go cannot see that the end-to-end tests depend on the programs they build.
test: test-tools
	go test -count 1 -timeout 30m $(TESTED)
ifeq ($(GOOS),linux)
	go test -race -count 1 -timeout 30m ./e2e/soak -run TestSoak
endif

test-tools: e2e/clients/node_modules

# All at once, so that someone without root is given one command.
test-system:
	@$(NEED) gui desktop node

e2e/clients/node_modules: e2e/clients/package-lock.json | test-system
	cd e2e/clients && npm ci --no-audit --no-fund
	@touch $@

# Builds the packages and installs them. It needs Debian or Ubuntu, and root for dpkg.
test-packages:
	@$(NEED) gui desktop gpg windows nsis inspect
	go test -tags packages -count 1 -timeout 60m -v ./e2e/install

lint:
	@$(NEED) gui shellcheck
	$(GOLANGCI_LINT) run
	$(ACTIONLINT)
	shellcheck --external-sources .ci/run $$(git ls-files '*.sh')

vet:
	@$(NEED) gui
	go vet -tags packages ./...
	bash scripts/vet-for.sh darwin arm64
	bash scripts/vet-for.sh windows amd64

vulnerabilities:
	@$(NEED) gui
	$(GOVULNCHECK) ./...

bench: test-tools
	go test ./e2e/bench ./e2e/desktop ./signer/policy ./signer/dashboard -p 1 -run '^$$' -bench . -benchtime 1x -timeout 60m

soak:
	go test ./e2e/soak -count 1 -timeout 120m -v -run TestSoak -operations 10000

# WORDS="clock nonce" tries only the guards with one of those words in their name.
mutate:
	go test ./e2e/mutate -count 1 -timeout 60m -v -run TestEachRemovedGuardIsNoticed -words "$(WORDS)"

gallery:
	@$(NEED) gui
	GALLERY=$(CURDIR)/dist/gallery go test ./app -run Gallery -count 1

contracts:
	@$(NEED) node
	go generate ./sandbox/contracts

install: build app
	bash packaging/install.sh install "$(PREFIX)" "$(DESTDIR)"

uninstall:
	bash packaging/install.sh uninstall "$(PREFIX)" "$(DESTDIR)"

# RELEASE=1 requires real signing identities; see docs/install.md.
package:
	bash packaging/package.sh

clean:
	rm -rf bin dist .cache
