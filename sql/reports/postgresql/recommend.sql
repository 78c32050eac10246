-- What to offer with a cart, best first, as `fpstore recommend` does. Needs partners or min_confidence.
SELECT * FROM fp_recommend(ARRAY['milk', 'bread'], top => 10, space => 'default');
