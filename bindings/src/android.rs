//! The one call that goes through JNI and not UniFFI. Android's certificate verifier is a Java
//! class, so it needs the app's Java machine and its `Context`.

use jni::{
    EnvUnowned,
    errors::ThrowRuntimeExAndDefault,
    jni_mangle,
    objects::{JClass, JObject},
};

/// `heirloom.Android.init`, which an app calls once before it uses an `https://` server.
#[jni_mangle("heirloom.Android")]
pub fn init<'local>(mut env: EnvUnowned<'local>, _class: JClass<'local>, context: JObject<'local>) {
    env.with_env(|env| rustls_platform_verifier::android::init_with_env(env, context))
        .resolve::<ThrowRuntimeExAndDefault>();
}
