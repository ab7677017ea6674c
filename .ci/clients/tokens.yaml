operator-token: {actor: operator, role: operator}
