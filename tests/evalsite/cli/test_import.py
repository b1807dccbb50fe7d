def test_import_advises_declaring_a_recorded_program_only_while_there_is_none(command):
    command.write("cases.csv", "question,prediction\nWhy?,Because\n")
    importing = ("import", "cases.csv", "--name", "cases")
    assert 'declare a program in evalsite.toml with recorded = "meta.prediction"' in command(*importing).stdout
    command.write("evalsite.toml", '[programs.old]\nrecorded = "meta.prediction"\n')
    printed = command(*importing).stdout
    assert "evalsite eval old --dataset cases" in printed and "declare" not in printed
