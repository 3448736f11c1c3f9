; Stirs more words than x86-64 has registers, with a call in the loop and one that is recursive.

(fn gcd (a b)
  (while (< 0 b) (set rest (% a b)) (set a b) (set b rest))
  a)

(fn fib (n)
  (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))

(fn main (rounds)
  (set prime 1099511628211)
  (set a 1) (set b 2) (set c 3) (set d 4) (set e 5) (set f 6) (set g 7) (set h 8)
  (set i 9) (set j 10) (set k 11) (set l 12) (set m 13) (set n 14) (set o 15) (set p 16)
  (while (< 0 rounds)
    (set a (* (^ a p) prime)) (set b (+ b a)) (set c (^ c b)) (set d (- d c))
    (set e (* (^ e d) prime)) (set f (+ f e)) (set g (^ g f)) (set h (- h g))
    (set i (+ i (gcd (% h 1000) rounds)))
    (set j (+ j i)) (set k (^ k j)) (set l (- l k))
    (set m (* (^ m l) prime)) (set n (+ n m)) (set o (^ o n)) (set p (- p o))
    (set rounds (- rounds 1)))
  (+ p (fib 10)))
