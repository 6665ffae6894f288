# Sets `version` to the workspace's. The scripts beside this one source it.
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
