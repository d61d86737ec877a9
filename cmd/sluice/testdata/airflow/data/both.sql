SELECT title FROM {{ one }} UNION ALL SELECT title FROM {{ other }}
