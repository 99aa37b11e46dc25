use super::tests::ExecutionHandle;
use crate::rules::verdict::{Disposition, Grounds, Judgement, Receipt, Verdict};
use crate::wasm::bindings::verdicts::{self as wit, Kind, VerdictRef};
use crate::wasm::guest::Guest;
use wasmtime::Result;
use wasmtime::component::Resource;

impl Guest {
    fn give(&mut self, verdict: Verdict) -> Result<wit::Verdict> {
        let grounds = |Grounds { code, detail }| wit::Grounds { code, detail };
        Ok(match verdict {
            Verdict::Pass(receipt) => wit::Verdict::Pass(self.table.push(receipt)?),
            Verdict::Fail(why) => wit::Verdict::Fail(grounds(why)),
            Verdict::Indeterminate(why) => wit::Verdict::Indeterminate(grounds(why)),
        })
    }

    /// A pass comes back only as a receipt from this store's own table.
    fn take(&self, verdict: &VerdictRef) -> Result<Verdict> {
        Ok(match verdict {
            VerdictRef::Pass(receipt) => Verdict::Pass(self.table.get(receipt)?.clone()),
            VerdictRef::Fail(why) => Verdict::Fail(Grounds::new(&why.code, &why.detail)),
            VerdictRef::Indeterminate(why) => {
                Verdict::Indeterminate(Grounds::new(&why.code, &why.detail))
            }
        })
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
        let number = run.map(|run| self.table.get(&run).map(|handle| handle.0)).transpose()?;
        let evidence = self.gate.verdict(number).await.map_err(|halt| self.gate.trap(halt))?;
        self.give(Verdict::from_checkpoint(&judge, evidence))
    }

    async fn all(&mut self, verdicts: Vec<VerdictRef>) -> Result<wit::Verdict> {
        let verdicts: Vec<Verdict> =
            verdicts.iter().map(|verdict| self.take(verdict)).collect::<Result<_>>()?;
        self.give(Verdict::all(verdicts))
    }

    async fn same_run(&mut self, a: Resource<Receipt>, b: Resource<Receipt>) -> Result<bool> {
        Ok(self.table.get(&a)?.same_run(self.table.get(&b)?))
    }

    async fn disposition(&mut self, of: VerdictRef) -> Result<Kind> {
        Ok(match self.take(&of)?.disposition() {
            Disposition::Pass => Kind::Pass,
            Disposition::Fail => Kind::Fail,
            Disposition::Indeterminate => Kind::Indeterminate,
        })
    }

    async fn is_pass(&mut self, of: VerdictRef) -> Result<bool> {
        Ok(self.take(&of)?.is_pass())
    }

    async fn is_indeterminate(&mut self, of: VerdictRef) -> Result<bool> {
        Ok(self.take(&of)?.is_indeterminate())
    }

    async fn evidence_ref(&mut self, of: VerdictRef) -> Result<Option<String>> {
        Ok(self.take(&of)?.evidence_ref())
    }

    async fn submit(&mut self, of: VerdictRef) -> Result<()> {
        self.gate.submit(self.take(&of)?);
        Ok(())
    }
}

impl wit::HostReceipt for Guest {
    async fn evidence_ref(&mut self, receipt: Resource<Receipt>) -> Result<String> {
        Ok(self.table.get(&receipt)?.evidence_ref())
    }

    async fn drop(&mut self, receipt: Resource<Receipt>) -> Result<()> {
        Ok(self.table.delete(receipt).map(drop)?)
    }
}
