//! `subharness:host/verdicts`. A receipt is a resource, so a guest can hold one and never make one.

use crate::rules::grounds::Grounds;
use crate::rules::verdict::{Disposition, Judgement, Receipt, Verdict};
use crate::wasm::bindings::ExecutionHandle;
use crate::wasm::bindings::verdicts::{self as wit, Kind, VerdictRef};
use crate::wasm::guest::Guest;
use wasmtime::Result;
use wasmtime::component::Resource;

impl Guest {
    fn verdict_to_wit(&mut self, verdict: Verdict) -> Result<wit::Verdict> {
        self.capabilities.test_runs.note_issued(&verdict);
        let grounds = |Grounds { code, detail }| wit::Grounds { code, detail };
        Ok(match verdict {
            Verdict::Pass(receipt) => wit::Verdict::Pass(self.table.push(receipt)?),
            Verdict::Fail(why) => wit::Verdict::Fail(grounds(why)),
            Verdict::Indeterminate(why) => wit::Verdict::Indeterminate(grounds(why)),
        })
    }

    /// A pass comes back only as a receipt from this store's own table.
    fn verdict_from_wit(&self, verdict: &VerdictRef) -> Result<Verdict> {
        let verdict = match verdict {
            VerdictRef::Pass(receipt) => Verdict::Pass(self.table.get(receipt)?.clone()),
            VerdictRef::Fail(why) => Verdict::Fail(Grounds::from_guest(&why.code, &why.detail)),
            VerdictRef::Indeterminate(why) => {
                Verdict::Indeterminate(Grounds::from_guest(&why.code, &why.detail))
            }
        };
        Ok(self.capabilities.test_runs.attribute(verdict))
    }
}

impl wit::Host for Guest {
    async fn from_run(&mut self, run: Option<Resource<ExecutionHandle>>) -> Result<wit::Verdict> {
        self.from_checkpoint(wit::Judgement::Yes, run).await
    }

    async fn from_checkpoint(
        &mut self,
        judge: wit::Judgement,
        run: Option<Resource<ExecutionHandle>>,
    ) -> Result<wit::Verdict> {
        let judge = match judge {
            wit::Judgement::Yes => Judgement::Yes,
            wit::Judgement::No(why) => Judgement::No(why),
            wit::Judgement::Unavailable(why) => Judgement::Unavailable(why),
        };
        let mut number = None;
        if let Some(run) = run {
            number = Some(self.table.get(&run)?.0);
        }
        let evidence = self.capabilities.test_runs.verdict(&self.gate, number).await;
        let evidence = evidence.map_err(|halt| self.trap(halt))?;
        self.verdict_to_wit(Verdict::from_checkpoint(&judge, evidence))
    }

    async fn all(&mut self, verdicts: Vec<VerdictRef>) -> Result<wit::Verdict> {
        let verdicts: Vec<Verdict> =
            verdicts.iter().map(|verdict| self.verdict_from_wit(verdict)).collect::<Result<_>>()?;
        self.verdict_to_wit(Verdict::all(verdicts))
    }

    async fn same_run(&mut self, a: Resource<Receipt>, b: Resource<Receipt>) -> Result<bool> {
        Ok(self.table.get(&a)?.same_run(self.table.get(&b)?))
    }

    async fn disposition(&mut self, of: VerdictRef) -> Result<Kind> {
        Ok(match self.verdict_from_wit(&of)?.disposition() {
            Disposition::Pass => Kind::Pass,
            Disposition::Fail => Kind::Fail,
            Disposition::Indeterminate => Kind::Indeterminate,
        })
    }

    async fn is_pass(&mut self, of: VerdictRef) -> Result<bool> {
        Ok(self.verdict_from_wit(&of)?.is_pass())
    }

    async fn is_indeterminate(&mut self, of: VerdictRef) -> Result<bool> {
        Ok(self.verdict_from_wit(&of)?.is_indeterminate())
    }

    async fn evidence_ref(&mut self, of: VerdictRef) -> Result<Option<String>> {
        Ok(self.verdict_from_wit(&of)?.evidence_ref())
    }

    async fn submit(&mut self, of: VerdictRef) -> Result<()> {
        self.capabilities.test_runs.submit(self.verdict_from_wit(&of)?);
        Ok(())
    }
}

impl wit::HostReceipt for Guest {
    async fn evidence_ref(&mut self, receipt: Resource<Receipt>) -> Result<String> {
        Ok(self.table.get(&receipt)?.evidence_ref())
    }

    async fn drop(&mut self, receipt: Resource<Receipt>) -> Result<()> {
        self.table.delete(receipt)?;
        Ok(())
    }
}
