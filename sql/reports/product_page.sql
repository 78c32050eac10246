-- What is bought with one product, frequent or not. Needs partners. Edit the item.
SELECT b.partner, (SELECT label FROM fp_labels l WHERE l.space = b.space AND l.item = b.partner) AS label,
       b.support, b.confidence, b.lift
FROM fp_bought_together b
WHERE b.space = 'default' AND b.item = 'milk'
ORDER BY b.rank;
