# `sam build` makes one of these targets for each function and for the layer, from the repository's root.

build-Ingest build-Route build-Verify build-Execute build-Replay:
	infra/bundle function $(@:build-%=%) "$(ARTIFACTS_DIR)"

build-Configuration:
	infra/bundle configuration "$${USHER_CONFIG:-usher.toml}" "$(ARTIFACTS_DIR)"
