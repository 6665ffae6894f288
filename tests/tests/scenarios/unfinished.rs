//! A sign-up or a restore is cut short, and the user then asks for something else in that folder.

use heirloom_client_core::*;
use heirloom_tests::*;

#[tokio::test]
async fn after_a_cut_sign_up_another_name_or_a_restore_works_unless_the_account_was_made() {
    let (world, [ana]) = World::with(["ana"]).await;
    let liar = Liar::before(&world).await;
    let (mut worked, mut offered) = (0, 0);
    for (number, cut) in Cut::each().enumerate() {
        let folder = Phone::blank_folder();
        let first = format!("first{number}");
        liar.cut(cut);
        let request = SignUp::new(&liar.url, &first).without_code();
        if Client::sign_up(folder.options(), request).await.is_ok() {
            assert!(worked > 0 && offered > 0);
            return;
        }
        liar.behave();
        let set_up = async || {
            if number % 2 == 0 {
                let request = SignUp::new(&liar.url, &format!("second{number}")).without_code();
                Client::sign_up(folder.options(), request).await
            } else {
                Client::restore(folder.options(), world.by_code(&ana.code)).await
            }
        };
        if world.count(&format!("accounts WHERE name = '{first}'")) == 1 {
            assert_eq!(
                refusal(set_up().await),
                ErrorKind::UnfinishedSignUp,
                "{cut:?}"
            );
            let unfinished = Client::open(folder.options()).await.unwrap();
            unfinished.erase().await.unwrap();
            offered += 1;
        } else {
            worked += 1;
        }
        set_up().await.unwrap().send("@ana", "hello").await.unwrap();
    }
    panic!("no sign-up got through");
}

#[tokio::test]
async fn after_a_cut_restore_a_sign_up_works() {
    let (world, [ana]) = World::with(["ana"]).await;
    let liar = Liar::before(&world).await;
    for requests in 0..40 {
        let folder = Phone::blank_folder();
        liar.cut(Cut::Before(requests));
        let restore = Restore::new(&liar.url, ana.secret());
        if Client::restore(folder.options(), restore).await.is_ok() {
            return;
        }
        let request = SignUp::new(&world.url, &format!("new{requests}")).without_code();
        Client::sign_up(folder.options(), request).await.unwrap();
    }
    panic!("no restore got through");
}

#[tokio::test]
async fn a_finished_sign_up_whose_code_is_not_saved_yet_is_never_offered_for_discarding() {
    let world = World::new().await;
    let folder = Phone::blank_folder();
    let sign_up = |name| Client::sign_up(folder.options(), SignUp::new(&world.url, name));
    sign_up("ana").await.unwrap();
    assert_eq!(refusal(sign_up("ben").await), ErrorKind::FolderInUse);
}
