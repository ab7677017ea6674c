users:
  u1: {department: sales}
  u2: {department: sales, roles: [auditor]}
departments:
  sales: {leaders: [manager], main_leaders: [director]}
