mod receipts;

probes::probe!({
    let mut held = receipts::Held::default();
    move |step| held.act(step)
});
