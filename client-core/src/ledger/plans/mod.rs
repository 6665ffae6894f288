//! Decides what this device's next link, recovery request or box says, and signs it. Getting the
//! server to accept it is left to `flows`.

pub(crate) mod account_plan;
pub(crate) mod box_plan;
pub(crate) mod conversation_plan;
pub(crate) mod enrolment_plan;
pub(crate) mod request_plan;
