//! The member, page and channel to read of each file that may hold several.

use std::path::PathBuf;

use super::Spec;
use super::read::as_file;
use crate::Result;
use crate::data::{Hints, Member, Table};
use crate::error::Fault;

/// What a file is read for.
#[derive(Clone, Copy)]
pub(super) enum Input {
    Data,
    Error,
    Truth,
    Mask,
    /// A kernel or a matrix.
    Operator,
    Response,
    Covariance,
}

impl Spec {
    /// What the keys say of the file that holds this input.
    pub(super) fn hints_for(&self, input: Input) -> Hints {
        let (data, operator, response) = (&self.data, &self.operator, self.operator.response.as_ref());
        let (prefix, member, page, channel) = match input {
            Input::Data => ("data.", &data.member, data.page, data.channel),
            Input::Error => ("data.error_", &data.error_member, data.error_page, data.error_channel),
            Input::Truth => ("data.truth_", &data.truth_member, data.truth_page, data.truth_channel),
            Input::Mask => ("data.mask_", &data.mask_member, data.mask_page, data.mask_channel),
            Input::Operator => ("operator.", &operator.member, operator.page, operator.channel),
            Input::Response => (
                "operator.response.",
                response.map_or(&None, |keys| &keys.member),
                response.and_then(|keys| keys.page),
                response.and_then(|keys| keys.channel),
            ),
            Input::Covariance => ("noise.covariance_", &self.noise.covariance_member, None, None),
        };
        let value = match input {
            Input::Data => data.value.clone(),
            Input::Operator => operator.value.clone(),
            Input::Response => response.and_then(|keys| keys.value.clone()),
            _ => None,
        };
        Hints { member: member.clone(), value, page, channel, key_prefix: Some(prefix), ..data.hints() }
    }

    /// Whether the operator's `file` and `member` stand for the data's own table.
    pub(super) fn means_table(&self, file: Option<&PathBuf>, member: Option<&Member>, table: &Table) -> bool {
        let same = (file, member) == (self.data.file.as_ref(), self.data.member.as_ref());
        file.is_none() || same && !table.is_excerpt
    }

    /// Refuses a member, page or channel of a file that is not named.
    pub(super) fn require_files_of_planes(&self) -> Result<()> {
        let (data, operator) = (&self.data, &self.operator);
        for (input, has_file) in [
            (Input::Data, data.file.is_some()),
            (Input::Error, as_file(data.error.as_ref()).is_some()),
            (Input::Truth, as_file(data.truth.as_ref()).is_some()),
            (Input::Mask, data.mask.is_some()),
            (Input::Operator, operator.file.is_some()),
            (Input::Response, operator.response.as_ref().is_some_and(|keys| keys.file.is_some())),
            (Input::Covariance, self.noise.covariance.is_some()),
        ] {
            let Hints { member, page, channel, key_prefix, .. } = self.hints_for(input);
            let chosen =
                member.and(Some("member")).or(page.and(Some("page"))).or(channel.and(Some("channel")));
            if let Some(name) = chosen.filter(|_| !has_file) {
                let key = format!("{}{name}", key_prefix.unwrap_or_default());
                return Err(Fault::Unused.of(&key, "does not apply where no file is named for it; remove it"));
            }
        }
        Ok(())
    }

    /// Removes every choice of member, page and channel, for files that hold the chosen planes alone.
    pub(super) fn forget_planes(&mut self) {
        let (data, operator) = (&mut self.data, &mut self.operator);
        [data.page, data.error_page, data.truth_page, data.mask_page, operator.page] = [None; 5];
        [data.channel, data.error_channel, data.truth_channel, data.mask_channel, operator.channel] =
            [None; 5];
        [data.member, data.error_member, data.truth_member, data.mask_member] = Default::default();
        (operator.member, self.noise.covariance_member) = (None, None);
        if let Some(response) = &mut operator.response {
            (response.member, response.page, response.channel) = (None, None, None);
        }
    }
}
