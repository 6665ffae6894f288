//! A sign-up or a restore is cut short, and the user then asks for something else in that folder.

use heirloom_client_core::*;
use heirloom_protocol::wire::GetInbox;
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
        let set_up = async |options| {
            if number % 2 == 0 {
                let request = SignUp::new(&liar.url, &format!("second{number}")).without_code();
                Client::sign_up(options, request).await
            } else {
                Client::restore(options, world.by_code(&ana.code)).await
            }
        };
        let mut options = folder.options();
        if world.count(&format!("accounts WHERE name = '{first}'")) == 1 {
            assert_eq!(
                refusal(set_up(folder.options()).await),
                ErrorKind::UnfinishedSignUp,
                "{cut:?}"
            );
            options = options.discard_unfinished();
            offered += 1;
        } else {
            worked += 1;
        }
        set_up(options)
            .await
            .unwrap()
            .send("@ana", "hello")
            .await
            .unwrap();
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

#[tokio::test]
async fn a_cut_link_that_may_be_its_accounts_last_key_is_not_erased_unasked() {
    let world = World::new().await;
    let liar = Liar::before(&world).await;
    let folder = Phone::blank_folder();
    let request = SignUp::new(&world.url, "ana").without_code();
    let ana = Client::sign_up(folder.options(), request).await.unwrap();
    let laptop = Phone::blank_folder();
    let start = || DeviceLink::start(laptop.options(), &liar.url, "laptop");
    let link = start().await.unwrap();
    let approval = ana.approval(&link.code()).await.unwrap();
    let first_reading = liar.hold::<GetInbox>();
    let cut_short = async {
        tokio::select! {
            _ = link.finish() => panic!("the link finished"),
            held = first_reading => held,
        }
    };
    let (approved, _held) = tokio::join!(approval.approve(), cut_short);
    approved.unwrap();
    ana.erase().await.unwrap();

    assert_eq!(
        start().await.err().map(|error| error.kind()),
        Some(ErrorKind::UnfinishedSignUp)
    );
    let options = laptop.options();
    let laptop = Client::open(options.clone()).await.unwrap();
    laptop.sync().await.unwrap();
    laptop.send("@ana", "still mine").await.unwrap();

    // An answer that was given before the device was finished erases nothing.
    let late = DeviceLink::start(options.discard_unfinished(), &liar.url, "laptop").await;
    assert_eq!(
        late.err().map(|error| error.kind()),
        Some(ErrorKind::FolderInUse)
    );
    laptop.send("@ana", "and still").await.unwrap();
}
