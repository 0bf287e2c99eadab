//! A number together with the steps that made it. A stage that changes nothing leaves no step.

use super::rules::Rule;
use crate::advice::{Citation, Step};

pub(super) struct Trail<T> {
    pub(super) value: T,
    pub(super) steps: Vec<Step<T>>,
}

impl<T: Copy + Ord> Trail<T> {
    pub(super) fn start(value: T, why: impl Into<String>, policy: Option<&Citation>) -> Self {
        Self { value, steps: vec![Step { value, why: why.into(), policy: policy.cloned() }] }
    }

    pub(super) fn set(&mut self, value: T, why: impl Into<String>, policy: Option<&Citation>) {
        if value != self.value {
            self.value = value;
            self.keep(why, policy);
        }
    }

    /// Leaves a step for a stage that is worth reading about although it changed nothing.
    pub(super) fn keep(&mut self, why: impl Into<String>, policy: Option<&Citation>) {
        self.steps.push(Step { value: self.value, why: why.into(), policy: policy.cloned() });
    }

    pub(super) fn at_least(&mut self, value: T, why: impl Into<String>, policy: Option<&Citation>) {
        self.set(value.max(self.value), why, policy);
    }

    pub(super) fn floor(&mut self, rule: Option<&Rule<T>>) {
        if let Some(rule) = rule {
            self.at_least(rule.value, "the policy's floor", rule.policy.as_ref());
        }
    }

    pub(super) fn ceiling(&mut self, rule: Option<&Rule<T>>) {
        if let Some(rule) = rule {
            self.set(rule.value.min(self.value), "the policy's ceiling", rule.policy.as_ref());
        }
    }
}
