BUF ?= buf

.DEFAULT_GOAL := help
.PHONY: help build test generate generate-go

help: ## List the tasks
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/berth
	go build -o bin/berth ./cmd/berth

test: ## Run the tests (needs only Go)
	go test ./...

generate: generate-go ## Regenerate all of gen/ from proto/ (needs buf)

generate-go: bin/protoc-gen-go ## Regenerate gen/go and gen/openapi (needs buf)
	$(BUF) format --write
	$(BUF) lint
	$(BUF) generate

bin/protoc-gen-go: tools/go.mod
	go -C tools build -o ../bin/ tool
	touch $@
