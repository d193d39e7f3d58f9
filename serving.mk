SERVING := $(TOOLS)/serving
LANGGRAPH_DEV := $(TOOLS)/langgraph-dev

export LANGGRAPH_CLI_NO_ANALYTICS := 1
export LANGGRAPH_NO_VERSION_CHECK := true

.PHONY: serve dev serving-tools

## Start Postgres, Redis and Aegra on loopback. `make serve ARGS="--instances 2"` passes options on.
serve: $(TOOLS)/postgres $(SERVING)/stamp
	$(SERVING)/bin/python deploy/stack.py $(ARGS)

## Start `langgraph dev` on loopback, for Studio and chat clients.
dev: $(LANGGRAPH_DEV)/stamp
	AGENT_EDITABLE=1 $(LANGGRAPH_DEV)/bin/langgraph dev --host 127.0.0.1 --no-browser --no-reload $(ARGS)

serving-tools: $(SERVING)/stamp $(LANGGRAPH_DEV)/stamp

$(SERVING)/bin/uv:
	micromamba create -q -y -p $(CURDIR)/$(SERVING) -c conda-forge python=3.12 redis-server uv

$(SERVING)/stamp: pyproject.toml deploy/requirements.txt | $(SERVING)/bin/uv
	$(SERVING)/bin/uv pip install -q -p $(SERVING)/bin/python --compile-bytecode \
		-r deploy/requirements.txt -e ".[postgres]"
	touch $@

# An environment of its own, because langgraph-api holds back the versions of other packages.
$(LANGGRAPH_DEV)/stamp: pyproject.toml deploy/dev-overrides.txt | $(SERVING)/bin/uv
	$(SERVING)/bin/uv venv -q --allow-existing -p $(SERVING)/bin/python $(LANGGRAPH_DEV)
	$(SERVING)/bin/uv pip install -q -p $(LANGGRAPH_DEV)/bin/python --overrides deploy/dev-overrides.txt \
		"langgraph-cli[inmem]>=0.4" "langgraph-api>=0.16.7" -e .
	touch $@
