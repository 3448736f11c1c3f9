; Arithmetic takes a list for its length, and the car or cdr of anything but a pair is nil.
; Compiled code handles neither, and leaves them to the interpreter.

(define (range n)
  (let list nil)
  (while (< 0 n)
    (set n (- n 1))
    (set list (cons n list)))
  list)

(define (sum list)
  (if list (+ (car list) (sum (cdr list))) 0))

(define (add a b c) (+ (+ a b) c))

; More values live in this loop than x86-64 has registers.
(define (shuffle n a b)
  (let c (cons 3 nil)) (let d (cons 5 c)) (let e 7) (let f 11) (let g (range 2)) (let h 13)
  (let i 17) (let j (cons g d)) (let k 19) (let l 23) (let m (cons 29 j)) (let step 1)
  (while (< 0 n)
    (set e (+ e (car a)))
    (set f (- f (car (cdr d))))
    (set c (cons (+ h i) c))
    (set h (+ k (sum g)))
    (set i (- l e))
    (set k (+ k (car m)))
    (set l (+ l f))
    (let spare a) (set a b) (set b spare)
    (set n (- n step)))
  (add (add (sum c) (sum d) e) (add f h i) (add k l (sum (car j)))))

(define (main n)
  (let total 0)
  (while (< 0 n)
    (let mixed (cons (range n) (range 3)))
    (set total (+ total (+ (sum mixed) (shuffle 3 (range 4) (cons n nil)))))
    (set n (- n 1)))
  total)
