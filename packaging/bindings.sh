# Builds the bindings' library and generates their sources, for the scripts of the wheel and the jar.
# It sets `generated`, a folder that has both, and `scratch`, an empty one. HEIRLOOM_PROFILE may name a Cargo profile.
source packaging/version.sh
profile=${HEIRLOOM_PROFILE:-release}
generated=$PWD/target/$profile/generated
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cargo build --locked --package heirloom-bindings --features ffi --profile "$profile"
rm -rf "$generated"
uniffi-bindgen generate "target/$profile/libheirloom_ffi.so" --no-format --metadata-no-deps \
    --language python --language swift --language kotlin --out-dir "$generated"
# The generator needed the symbols, and apps do not.
strip -o "$generated/libheirloom_ffi.so" "target/$profile/libheirloom_ffi.so"
mkdir -p target/packages
