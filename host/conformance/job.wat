;; A job that only says that it ran. A case fills in the two marks.
(component
  (;imports;)
  (core module $job
    (memory (export "memory") 1)
    (;fields;)
    ;; The ending `done`, and its text.
    (data (i32.const 0) "\00\00\00\00\10\00\00\00\08\00\00\00")
    (data (i32.const 16) "\"it ran\"")
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 1024))
    (func (export "run") (param i32 i32) (result i32) (i32.const 0)))
  (core instance $job (instantiate $job))
  (type $ending
    (variant (case "done" string) (case "closer-look" string) (case "incomplete" string)))
  (func $run (param "input" string) (result $ending)
    (canon lift (core func $job "run")
      (memory (core memory $job "memory")) (realloc (core func $job "realloc"))))
  (instance $exports (export "ending" (type $ending)) (export "run" (func $run)))
  (export "subharness:host/job@1.0.0" (instance $exports)))
