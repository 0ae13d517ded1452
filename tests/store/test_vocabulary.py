from phonotact.archive import vocabulary
from phonotact.archive.vocabulary import StoredVocabulary
from phonotact.store.database import Database


def test_a_word_is_not_pruned_while_another_writer_is_posting_it(postgres_url):
    def stored():
        with database.read() as connection:
            return set(StoredVocabulary(connection, 1, []).words_under(["cafe", "tea"]))

    database = Database(postgres_url)
    database.migrate()
    with database.write() as connection:
        vocabulary.add(connection, 1, {"café", "tea"}, ["fr"])
    with database.write() as writer:
        vocabulary.add(writer, 1, {"café"}, ["fr"])
        with database.write() as deleter:
            vocabulary.prune(deleter, 1, {"café", "tea"}, range(1))
    assert stored() == {"cafe"}
    database.close()
